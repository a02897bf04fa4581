import{i as n}from"./index-DoG4GcyM.js";function e({children:r}){return!n()&&r}export{e as F};
