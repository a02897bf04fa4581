import{h as n}from"./index-4QYL8v5m.js";function e({children:r}){return!n()&&r}export{e as F};
