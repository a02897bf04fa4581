import{i as n}from"./index-BoWpn-h6.js";function e({children:r}){return!n()&&r}export{e as F};
